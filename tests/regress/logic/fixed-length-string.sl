; expect: solved
; max-size: 4
(set-logic SLIA)
(synth-fun f ((s String)) String ((S String) (N Int))
  ((S String (s (str.++ S S) (str.substr S N N))) (N Int (0 1 2 3 (+ N N)))))
(declare-var s String)
(assume (and (= (str.len s) 8) (= (str.indexof s ":" 0) 2) (= (str.indexof s ":" 3) 5)))
(constraint (= (f s) (str.substr s (+ (str.indexof s ":" 0) 1) (- (str.indexof s ":" 3) 3))))
(check-synth)
