; The bytes sent and the bytes left add up to the length.
(set-logic BV)
(define-sort Word () (_ BitVec 32))
(synth-fun inv ((sent Word) (left Word) (length Word)) Bool)
(define-fun pre ((sent Word) (left Word) (length Word)) Bool (and (= sent #x00000000) (= left length)))
(define-fun step ((sent Word) (left Word) (length Word) (sent! Word) (left! Word) (length! Word)) Bool
  (and (bvult sent length) (= sent! (bvadd sent #x00000001)) (= left! (bvsub left #x00000001)) (= length! length)))
(define-fun post ((sent Word) (left Word) (length Word)) Bool (=> (bvuge sent length) (= left #x00000000)))
(inv-constraint inv pre step post)
(check-synth)
