; What follows the last slash, if there is one.
(set-logic SLIA)
(synth-fun file_name ((path String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (path "" "." "/"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (file_name "src/main.rs") "main.rs"))
(constraint (= (file_name "docs/img/plot.svg") "plot.svg"))
(constraint (= (file_name "a/b/c/notes.txt") "notes.txt"))
(constraint (= (file_name "Cargo.toml") "Cargo.toml"))
(constraint (= (file_name "ci/test.sh") "test.sh"))
(constraint (= (file_name "tests/data/long name.json") "long name.json"))
(constraint (= (file_name "x/y/z/w.c") "w.c"))
(constraint (= (file_name "LICENSE.md") "LICENSE.md"))
(check-synth)
